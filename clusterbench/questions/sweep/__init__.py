"""How fast is each point, and which is best?"""
