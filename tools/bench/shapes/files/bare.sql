FROM read_csv('${.Landing}/*', auto_detect = false, header = true, columns = {'id': 'INT', 'name': 'TEXT'})
