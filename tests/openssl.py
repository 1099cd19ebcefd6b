"""OpenSSL 3's Hash_DRBG over SHA3-256, with its test source in place of the system's entropy."""

import ctypes
import ctypes.util
from ctypes import c_char_p, c_size_t, c_uint, c_void_p

from support import unavailable

_UNSIGNED, _TEXT, _OCTETS = 2, 4, 5
_STRENGTH, _NONCE_BYTES = 256, 16


class _Parameter(ctypes.Structure):
    _fields_ = (
        *(("key", c_char_p), ("kind", c_uint), ("data", c_char_p)),
        *(("size", c_size_t), ("returned", c_size_t)),
    )


def _parameters(**values):
    def parameter(key, value):
        if isinstance(value, int):
            kind, data = _UNSIGNED, bytes(c_uint(value))
        else:
            kind, data = (_TEXT, value.encode()) if isinstance(value, str) else (_OCTETS, value)
        return _Parameter(key.encode(), kind, data, len(data))

    return (_Parameter * (len(values) + 1))(*(parameter(*each) for each in values.items()))


class OpenSSLDRBG:
    """As `spec.randomness.HashDRBG`."""

    def __init__(self, seed):
        self._crypto = crypto = ctypes.CDLL(ctypes.util.find_library("crypto"))
        if not hasattr(crypto, "EVP_RAND_fetch"):
            unavailable("OpenSSL 3")
        crypto.EVP_RAND_fetch.restype = crypto.EVP_RAND_CTX_new.restype = c_void_p
        self._source = self._new(b"TEST-RAND", None)
        self._drbg = self._new(b"HASH-DRBG", self._source)
        entropy, nonce = seed[:-_NONCE_BYTES], seed[-_NONCE_BYTES:]
        self._start(self._source, strength=_STRENGTH, test_entropy=entropy, test_nonce=nonce)
        self._start(self._drbg, digest="SHA3-256", reseed_requests=0)

    def reseed(self, entropy):
        self._call("CTX_set_params", self._source, _parameters(test_entropy=entropy))
        self._call("reseed", self._drbg, 0, None, c_size_t(0), None, c_size_t(0))

    def generate(self):
        out = ctypes.create_string_buffer(32)
        self._call("generate", self._drbg, out, c_size_t(32), _STRENGTH, 0, None, c_size_t(0))
        return out.raw

    def _new(self, name, parent):
        kind = c_void_p(self._crypto.EVP_RAND_fetch(None, name, None))
        return c_void_p(self._crypto.EVP_RAND_CTX_new(kind, parent))

    def _start(self, context, **settings):
        self._call("CTX_set_params", context, _parameters(**settings))
        # An empty personalization string, as a missing one stands for OpenSSL's own.
        self._call("instantiate", context, _STRENGTH, 0, b"", c_size_t(0), None)

    def _call(self, function, *arguments):
        assert getattr(self._crypto, f"EVP_RAND_{function}")(*arguments) == 1, function
