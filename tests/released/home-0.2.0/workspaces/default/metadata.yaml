folder: null
