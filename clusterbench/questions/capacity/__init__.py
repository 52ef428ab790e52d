"""`capacity`: the highest load that meets the limits."""
