from stokestui.cli import main

main()
