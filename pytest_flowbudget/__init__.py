"""A conformance kit for the dollar, token and time limits of LLM agents."""

import os

# In a clone, conformance/ and schemas/ are beside this package. Installing it moves them inside.
if not os.path.isdir(os.path.join(__path__[0], "conformance")):
    __path__.append(os.path.dirname(__path__[0]))
