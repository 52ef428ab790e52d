"""Is one variant, or one run, better than another?"""
