"""PSI FluorCam: frames, pseudo-colour pictures and tables."""
