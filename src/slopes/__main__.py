from slopes.cli import main

main()
