"""Pure array functions of polarized light: Stokes images, their channels and calibration."""
