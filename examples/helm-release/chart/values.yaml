image: nginxinc/nginx-unprivileged:stable
