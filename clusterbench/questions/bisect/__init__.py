"""`bisect`: which commit made the change?"""
