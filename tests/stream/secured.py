"""Certificates and broker settings for the secured listeners."""

import base64
import json
import subprocess
import time

PASSWORD = "correct-horse-battery"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}
_MODULES = "org.apache.kafka.common.security"


def make_certificates(folder):
    def make(name, *options):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem"
        )
        subprocess.run([*command.split(), *options], cwd=folder, check=True, capture_output=True)

    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    make("ca", "-addext", "keyUsage=keyCertSign")
    make("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("client", *signed)
    both = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "keystore.pem").write_text(both)
    return folder


def security_config(certificates):
    """Everyone may do everything, but for the user `limited`, who needs ACLs."""
    users = f'user_worker="{PASSWORD}" user_limited="{PASSWORD}"'
    plain = f"{_MODULES}.plain.PlainLoginModule required {users};"
    scram = f"{_MODULES}.scram.ScramLoginModule required;"
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl.plain.sasl.jaas.config": plain,
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.sasl.oauthbearer.sasl.jaas.config": (
            f"{_MODULES}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
        "listener.name.bare.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.bare.plain.sasl.jaas.config": plain,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:worker;User:CN=client",
    }


def token():
    """An unsigned JWT, which is what Kafka's own test validator takes."""
    parts = {"alg": "none"}, {"sub": "worker", "iat": time.time(), "exp": time.time() + 600}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join([*encoded, b""]).decode()
