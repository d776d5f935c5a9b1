from rarediag.cli import program

program()
