from ladle.cli import main

main()
