# Makes one file of page.html: a line "@INCLUDE name@" becomes that file of `folder`. The scripts end
# up in one module, so their imports of each other are left out, and their names must be unique.
/^ *@INCLUDE [a-z.]+@$/ {
    file = folder "/" substr($2, 1, length($2) - 1)
    while ((status = (getline line <file)) > 0)
        if (line !~ /^import .*;$/)
            print line
    if (status < 0) {
        print "cannot read " file >"/dev/stderr"
        exit 1
    }
    next
}
{ print }
