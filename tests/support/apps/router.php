<?php
// Runs before every request to PHP's own server. Returning false hands the request to the application.
file_put_contents(getenv('ACCESS_LOG'), "{$_SERVER['REQUEST_METHOD']} {$_SERVER['REQUEST_URI']}\n", FILE_APPEND);
if (getenv('DOKU_CONF')) {
    define('DOKU_CONF', getenv('DOKU_CONF'));
}
return false;
