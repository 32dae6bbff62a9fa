"""Where the bundle starts. Its folder holds nothing that could shadow a library."""

import sys

from restorer.cli import main

sys.exit(main())
