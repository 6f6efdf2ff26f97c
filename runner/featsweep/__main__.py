from featsweep.cli import main

main()
