from clusterbench.cli.main import main

main()
