from earlyvote.cli import main

main()
