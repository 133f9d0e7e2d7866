from classmark_cli.main import main

main()
