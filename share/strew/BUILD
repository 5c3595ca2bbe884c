exports_files(["steps.txt"])
