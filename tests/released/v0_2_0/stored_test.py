from tests.released import stored


class StoredFilesTest(stored.StoredFiles):
    release = "v0_2_0"
