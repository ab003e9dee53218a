"""One page that leads to the tools which everyday labelling does not need."""
