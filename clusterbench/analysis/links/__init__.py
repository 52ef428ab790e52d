"""Which node, link or switch makes pairs slow?"""
