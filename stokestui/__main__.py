from stokestui.base.startup import hasten


def main() -> None:
    hasten()
    from stokestui import cli

    cli.main()


if __name__ == "__main__":
    main()
