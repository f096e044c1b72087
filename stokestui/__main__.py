from stokestui.base.startup import hasten


def main() -> None:
    hasten()
    from stokestui.cli import main as run_command  # only now, so that the import is hastened

    run_command()


if __name__ == "__main__":
    main()
