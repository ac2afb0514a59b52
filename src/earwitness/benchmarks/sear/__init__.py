"""SEAR: can a model that calls a clip fake also point to something measurable?"""
