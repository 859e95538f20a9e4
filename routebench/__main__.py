from routebench.cli.main import main

main()
