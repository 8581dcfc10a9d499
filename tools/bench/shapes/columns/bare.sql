FROM read_csv('${.Landing}/*')
