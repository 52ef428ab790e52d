"""`tune`: which setting is best, of too many to try?"""
