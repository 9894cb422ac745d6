"""What lesions did to a network, and whether the reinstatement estimator saw it."""
