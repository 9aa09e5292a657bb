"""``python -m posterior_skills`` is the ``posterior-skills`` command."""

from posterior_skills.cli.main import main

if __name__ == "__main__":
    main()
