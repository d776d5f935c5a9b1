from rarediag.cli import main

raise SystemExit(main())
