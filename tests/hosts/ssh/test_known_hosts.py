import subprocess

import pytest

from clusterbench.errors import ClusterbenchError
from tests.hosts.sshd import hostname, make_key, public

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ("elsewhere {real}", "is unknown; run `ssh -F"),
        ("*,!{address} {real}", "is unknown"),
        ("#,{address} {real}", "is unknown"),
        ("{address} {other}", "has changed.*ssh-keygen -R"),
        ("{address} {real}\n@revoked * {real}", "is revoked"),
    ],
)
def test_a_doubtful_key_is_refused_whatever_the_config_allows(site, connect, client, tmp_path, lines, advice):
    text = lines.format(address=site.address, real=public(site.host_key), other=public(make_key(tmp_path / "other")))
    site.known_hosts.write_text(f"{text}\n")
    with pytest.raises(ClusterbenchError, match=f"^login: its host key {advice}"):
        hostname(connect(site.config(StrictHostKeyChecking="no"), client))
    assert site.known_hosts.read_text() == f"{text}\n"


def test_a_jump_hosts_key_is_checked_too(site, connect, client):
    site.known_hosts.write_text(f"node1 {public(site.host_key)}\n")
    config = site.config("Host gate\nStrictHostKeyChecking no", HostName="node1", ProxyJump="gate")
    with pytest.raises(ClusterbenchError, match=r"^gate: its host key is unknown"):
        hostname(connect(config, client))


def test_wildcards_and_aliases_work_among_lines_that_do_not_matter(site, connect, client, tmp_path):
    other = public(make_key(tmp_path / "other"))
    noise = f"# note\n\nnonsense\n|1|bad {other}\n@revoked * {other}\n@cert-authority *.test {other}\nour-site {other}"
    site.known_hosts.write_text(f"{noise}\nelsewhere,OUR-s?t* {public(site.host_key)}\n")
    assert hostname(connect(site.config(HostKeyAlias="our-site"), client)) == "login"


def test_a_hashed_line_for_one_of_the_servers_keys_is_enough(site, connect, client):
    rsa = make_key(site.lab.folder() / "rsa", kind="rsa")
    port = site.sshd(HostKey=[site.host_key, rsa])
    site.known_hosts.write_text(f"[{site.address}]:{port} {public(rsa)}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", site.known_hosts], check=True, capture_output=True)
    assert site.known_hosts.read_text().startswith("|1|")
    assert hostname(connect(site.config(Port=port), client)) == "login"


def test_a_list_of_revoked_keys_is_honoured(site, connect):
    with pytest.raises(ClusterbenchError, match="its host key is revoked"):
        hostname(connect(site.config(RevokedHostKeys=f"{site.host_key}.pub")))


def test_a_site_with_a_certificate_authority_needs_the_ssh_program(site, connect, tmp_path):
    authority, key = make_key(tmp_path / "authority"), make_key(site.lab.folder() / "key")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-h", "-I", "host", "-n", site.address, key], check=True)
    site.known_hosts.write_text(f"@cert-authority * {public(authority)}\n")
    config = site.config(Port=site.sshd(HostKey=key, HostCertificate=f"{key}-cert.pub"))
    assert hostname(connect(config)) == "login"
    with pytest.raises(ClusterbenchError, match=r"cannot use a certificate authority.*--ssh openssh"):
        hostname(connect(config, "paramiko"))
