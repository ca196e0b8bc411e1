from hiniku.cli import main

main()
