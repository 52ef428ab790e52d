"""Which node is slow or broken?"""
