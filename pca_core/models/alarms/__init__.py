"""Which rows are outliers.

T2 is a row's squared distance from the mean within the kept components, in standard deviations.
Q is its squared distance from those components. Neither depends on a rotation.
"""
