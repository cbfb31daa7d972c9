import sys

from pytest_flowbudget._cli.main import main

sys.exit(main())
