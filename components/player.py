"""A clip that plays by itself."""

import streamlit as st

# Streamlit's autoplay holds only for the first time a player is drawn, and a busy browser may draw it twice.
START = """<script>
window.playClip ??= event => event.target.play().catch(() => {});
document.addEventListener("loadedmetadata", window.playClip, true);
document.querySelector("video")?.load();
</script>"""
FIT = "<style>video {max-height: 53vh; background: black}</style>"


def player(clip: bytes, width: int, request: int = 0) -> None:
    """A new `request` starts the clip again, also if it was paused."""
    with st.container(gap=None):
        st.video(clip, muted=True, loop=True, width=width, alt="The chosen moment")
        st.html(f"<span data-request='{request}'>{FIT}{START}</span>", unsafe_allow_javascript=True)
