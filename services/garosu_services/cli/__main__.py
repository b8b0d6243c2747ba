from garosu_services.cli import main

main()
