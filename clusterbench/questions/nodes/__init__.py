"""`each_node`: which node is bad?"""
