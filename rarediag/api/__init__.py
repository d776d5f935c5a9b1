"""The commands as functions. Each takes settings, returns a typed result and prints nothing.

Each module here is one public function, and the folders hold their machinery.
"""
