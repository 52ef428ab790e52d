"""The container engines that make images on the machine that deploys."""
