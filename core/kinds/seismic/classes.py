"""Merapi's classes of event, and a rough guess at one where there is no model."""

EIGHT = ("AP", "DG", "low frequency", "multiphase", "rockfall", "tremor", "VT-A", "VT-B")
SHORT_FOR = {"AP": "pyroclastic flow", "DG": "degassing", "VT-A": "deep quake", "VT-B": "shallow quake"}
FOUR = ("DG", "multiphase", "rockfall", "VT-B")
UNKNOWN = "unknown"


def suggest(frequency: float, width: float, duration: float, rise: float, log_snr: float) -> str:
    """From the main frequency and the spectrum's width in Hz, and the duration and rise time in seconds."""
    if log_snr < 0.35:
        return UNKNOWN
    if duration >= 45:
        return "tremor" if width < 1.5 else "AP" if rise >= 12 else "rockfall" if rise >= 4 else UNKNOWN
    if frequency < 2.8:
        return "low frequency"
    if rise >= 4:
        return "rockfall" if frequency >= 6 and duration >= 12 else "DG" if duration >= 10 else UNKNOWN
    if frequency < 5:
        return "multiphase" if rise >= 0.9 and duration < 25 else "VT-B" if frequency >= 4 else UNKNOWN
    return "VT-A" if rise >= 1.6 or frequency >= 9 else "VT-B"
