import pytest

from core import InputError, scan
from core.mends import for_page


@pytest.mark.parametrize(
    "content",
    [
        "time,user\n01/02/2026 08:00,ann\n",
        "time,size\n2026-01-02 08:00,1\n",
        "time,user\n08:00,ann\n09:00,bob\n",
        "time,user,outcome\n2026-01-02 08:00,ann,maybe\n",
        "time,customer,amount\n2026-01-02 08:00,ann,5.00\n",
        "Jan 15 08:00:00 gate sshd[1]: Failed password for ann from 192.0.2.1 port 5 ssh2\n",
    ],
)
def test_the_page_does_not_speak_of_options(content, tmp_path):
    (tmp_path / "log").write_text(content)
    try:
        said = " ".join(scan("logs", tmp_path / "log").summary["notes"])
    except InputError as error:
        said = str(error)
    assert "--" in said or "oddsift scan" in said
    assert "--" not in for_page(said)
    assert "oddsift scan" not in for_page(said)
