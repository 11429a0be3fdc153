"""`python -m torch_hekla` is the `hekla` command."""

from hekla_cli.main import main

raise SystemExit(main())
