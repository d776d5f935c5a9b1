from rarediag.cli import main

main()
