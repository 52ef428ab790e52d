"""`each_pair`: which node, link or switch is bad?"""
