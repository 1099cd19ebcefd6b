"""The SHA-256 digests of the official known answers."""

import hashlib

from ..spec.catalog import Parameters
from ..spec.schemes import scheme_of

# The HQC team's files PQCkemKAT_32.rsp, whole.
_HQC = {
    "hqc-1": "c3f6ce304a00685e3aa356ef7cd81dbb35d985a1ff7123610bed9582e3638c1e",
    "hqc-3": "7dcb2b670d1e108c0d7dc0c88b466c63c121de5ac4f96fd2e868c7040065a4ff",
    "hqc-5": "e5066df4ec3dbe012d60a4a66ce5e0c2f1996d11af8a8eb66333f15b51095edb",
}
# As liboqs 0.15.0 records them: the 100 records, with no heading and no empty line at the end.
_HQC_ROUND_4 = {
    "hqc-128": "2d566f0a27438a882b962396ececda27438cbb63f3e21a0d033c6b425f86a116",
    "hqc-192": "1b0137144f718965ab467d77636f7ea6f7a3bc7f10fd10452be39ee740cbbc83",
    "hqc-256": "c13dcd7fa9ec891ee3dd29378467bc160ca3fb2a786d1ce6b8912232a6fde81e",
}
# From the designers' libmceliece 20241009: record 0 alone, as PQClean publishes it, and records 0
# to 9 without the file's heading.
_MCELIECE = {
    "mceliece348864": (
        "6f0f50626df15ce403c0c1d5f91648245282afebcac90e5db3595ce9b20b1817",
        "d04a5af8f7c0c0032c3f10f18ee8f1f26ddccb0d6929497b9e8c657ee7b30934",
    ),
    "mceliece348864f": (
        "9b17b21becc1d3acf9df0a6d87875790259c075abeb50f97ea254c8d29395a41",
        "37de4953fd61133c7d3aa342970cef1b3ce53307c961f1f2cd564a043784906a",
    ),
    "mceliece348864pc": (
        "c583208559c42dafb83c8cdebc8aac1059239e67d11eadcd2f14884859249298",
        "986919c7ae4e17156915fa48383695ae28572531d2fff5e1182374bb2de74903",
    ),
    "mceliece348864pcf": (
        "b7e910df051852104e6470798a830f3a00bda23dcadb9802d8a0e91425d4e3cc",
        "103ad8ebe50198372fe2c0388f86e8e3f3244af94b44e39d04d658d54a85741c",
    ),
    "mceliece460896": (
        "03124a66e44aea18a3c1fcd63be22f2217ec5514b7d84166b1da71094c251769",
        "c3afc64edce1856bb84a6d5d2c259b17a5b1aa748ae8d3f556d76b671fb0065c",
    ),
    "mceliece460896f": (
        "a027478ab01849de3d492176ea95c071110bcb8f7e4e6afa136a30cd1a1f6074",
        "5be7e210d44be199cfcb0afedf3802bfabc12cb1a2369b5183fa9dec73e44566",
    ),
    "mceliece460896pc": (
        "ccd77cbc1099ff48920eddedde451df942273725af0fcd21167757d681717e37",
        "81961209d66d8a00b0d86e87001d629d37977a0b8fd6efb079df4d2cf5b9f209",
    ),
    "mceliece460896pcf": (
        "604645e9e7902480a5d9be8a8eed4a75efa5cd0b1a594a8e779546c62eb22177",
        "00d67aab5e366ba6d9fad0e19913e8444b7c975e145ab1160e80ce248d7c010e",
    ),
    "mceliece6688128": (
        "4c825bf86378d76b197caca6f957942c0cc98b50ce4a6b26cad6efa25d1d20c6",
        "3c119410185b6175d2f75931976cd2095372c574a4d174317712ad7404531306",
    ),
    "mceliece6688128f": (
        "1fa84d1abd8ef104cdcf75277ca4399475945e97087dde3183a09415e1d61987",
        "a4031f77d4bffd897a0be2255e416ccc394a13a8185e0c031170d0507f958983",
    ),
    "mceliece6688128pc": (
        "35583a5d54832f14783aad7d9c9806acd12a9f0e210e51525a85d016a3848b7b",
        "e850934cba23f6b3f05d1614b7763bb88f3d3e1dcae61f4d89b58c530df9a648",
    ),
    "mceliece6688128pcf": (
        "54d72c5c1bdae33dda60298c42c7d8dce5e805245df5a023803e001e58038bc7",
        "7b4a3bc52fa539809219183563d09b13af89dd5a3698585ccd32ca3a1e4e6a5f",
    ),
    "mceliece6960119": (
        "8feea532732502134b7965fd495e6618b09f0b4747c2d94b29a85a90a0b6cc8a",
        "ca666de6acb00184edf1d2a94bb2cfd053216604a3d43e35bbef1e2091b7d2ff",
    ),
    "mceliece6960119f": (
        "9a586a40d1af4819efb3f7343a05c260bd27d7e5d450945fee0ace5593761c3b",
        "1e5d64f07b4d5dcd89f1b63d24277ab71ee32b09a1a3e5215a32421f5aafc85c",
    ),
    "mceliece6960119pc": (
        "d1b18d629b1116ed7e9939f4f6dbd6bc3f1bded3c4543174aa8f0b003fbd23ff",
        "808b4172794c458ff31d956c2d4b7a963f30627e926329adab081c5686845240",
    ),
    "mceliece6960119pcf": (
        "af0beb7170396ac27ffb8c2c427c865a29923945641df82f4de8cab6e8ccb6f9",
        "b17ae4c79f7e52c27dd2421fdb0c14a5f4e46c0bc3d9bb27c622a093e7381ab9",
    ),
    "mceliece8192128": (
        "cbe9b802465df7a7b3a59a08d3bd3ea603b6277532c15f89418b8d0d6508ee24",
        "fc311ddb79223af9d1cb861a8323ebc9e05f3d6a9f7864dbe07cfd909c5af002",
    ),
    "mceliece8192128f": (
        "f497b217022465568f0ed6c7987c462b74ba2d3e39f963ac357436c727ed9bdb",
        "7dd37449bcd71c3f9b41ddb9e0dc1c50f3890119af4b70cf372d599240d447cf",
    ),
    "mceliece8192128pc": (
        "9495c83e9145b4d475aafed40b0645bdbac6f8c4e31a780d8b3e7aec2e5a6a0a",
        "93d5142fb08e17237a83c977ee6687ab0784af9c48fdc7d9f71bf1c42146dcfc",
    ),
    "mceliece8192128pcf": (
        "99c2fb4e72464bdd8a0f7c1cc9fd2b280b9152f81342b03bd9d0c62ca93d7808",
        "e807e0f040f9675d77cd0bbb5ce4fd7e82e5997c6d06965e0523d2d1ed1858eb",
    ),
}


def official_count(params: Parameters) -> int:
    return scheme_of(params).known_answers


def records_to_check(params: Parameters, count: int) -> int:
    """The fewest records that have a digest and include the first ``count``."""
    return 1 if count == 1 and params.name in _MCELIECE else official_count(params)


def is_official(params: Parameters, rsp: str) -> bool:
    """Whether ``rsp`` is the official file or, for McEliece, just its first record."""

    def digest(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()

    if params.name in _HQC:
        return digest(rsp) == _HQC[params.name]
    records = rsp.partition("\n\n")[2]
    if params.name in _HQC_ROUND_4:
        return digest(records.removesuffix("\n")) == _HQC_ROUND_4[params.name]
    first, whole = _MCELIECE[params.name]
    return digest(records) == whole or digest(records.removesuffix("\n")) == first
