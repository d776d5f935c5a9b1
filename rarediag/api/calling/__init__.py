"""How a function is called: its keywords, the inputs that they name, and who hears of its progress."""
