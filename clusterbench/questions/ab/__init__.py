"""`compare`: is each variant better than its baseline?"""
