"""`python -m hekla_cli` is the `hekla` command, without loading Hekla into this process."""

from hekla_cli.main import main

raise SystemExit(main())
